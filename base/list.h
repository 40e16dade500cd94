/* A typed array on the heap. All zeros is the empty list. */
#pragma once

#include "base/basics.h"

#define LIST(Type)               \
    struct {                     \
        __typeof__(Type) *items; \
        size_t n;                \
    }

#define FOR_EACH(item, list) \
    for (__auto_type item = (list).items; (item) && (item) < (list).items + (list).n; (item)++)

/* Over a TAILQ whose items have a member `link`. The body may remove the item, but no other. */
#define FOR_EACH_LINKED(item, head)                                                     \
    for (__typeof__(*(head)->tqh_first) *item = (head)->tqh_first, *item##_next = NULL; \
         (item) && (item##_next = (item)->link.tqe_next, true); (item) = item##_next)

/* Appends a zeroed item and returns it, or NULL without memory. Earlier items may move. */
#define LIST_APPEND(list)                                                              \
    ({                                                                                 \
        __typeof__(list) *list_ = &(list);                                             \
        __typeof__(list_->items) item_ = NULL;                                         \
        void *grown_ = reallocarray(list_->items, list_->n + 1, sizeof *list_->items); \
        if (grown_) {                                                                  \
            list_->items = grown_;                                                     \
            item_ = &list_->items[list_->n];                                           \
            memset(item_, 0, sizeof *list_->items);                                    \
            list_->n++;                                                                \
        }                                                                              \
        item_;                                                                         \
    })

/* Appends a value. Yields 0, or -ENOMEM without having evaluated it. */
#define LIST_PUSH(list, value)                 \
    ({                                         \
        __auto_type slot_ = LIST_APPEND(list); \
        if (slot_)                             \
            *slot_ = (value);                  \
        slot_ ? 0 : -ENOMEM;                   \
    })

/* Appends the items of `from`, and leaves them zeroed there. Yields 0 or -ENOMEM. */
#define LIST_MOVE(to, from)                                    \
    ({                                                         \
        int result_ = 0;                                       \
        FOR_EACH(moved_, from)                                 \
            if (result_ == 0)                                  \
                result_ = LIST_PUSH(to, TAKE_STRUCT(*moved_)); \
        result_;                                               \
    })

typedef LIST(char *) StringList;

static inline int string_list_add(StringList *list, const char *text) {
    AUTO_FREE char *copy = strdup(text);
    if (!copy || LIST_PUSH(*list, copy) < 0)
        return -ENOMEM;
    TAKE(copy);
    return 0;
}

static inline bool string_list_has(const StringList *list, const char *text) {
    FOR_EACH(item, *list)
        if (streq(*item, text))
            return true;
    return false;
}

static inline int compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static inline void string_list_clear(StringList *list) {
    FOR_EACH(item, *list)
        free(*item);
    free(list->items);
    *list = (StringList){0};
}
