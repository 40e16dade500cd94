#include "consumers/command/client/family.h"

#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/units.h"

#define BLOCK_BYTES 512

#define TERM_USEC (2 * SEC)
#define KILL_USEC (10 * SEC) /* One that waits for a hung drive cannot be killed. */
#define RESEND_USEC (100 * MSEC)

typedef struct Member {
    pid_t pid, parent, group;
} Member;

typedef LIST(Member) Members;

Usage family_usage(void) {
    struct rusage own = {0};
    struct rusage reaped = {0};
    getrusage(RUSAGE_SELF, &own);
    getrusage(RUSAGE_CHILDREN, &reaped);
    return (Usage){.read_bytes = (uint64_t)(own.ru_inblock + reaped.ru_inblock) * BLOCK_BYTES,
                   .written_bytes = (uint64_t)reaped.ru_oublock * BLOCK_BYTES};
}

static void list_processes(Members *all) {
    DIR *proc = opendir("/proc");
    for (const struct dirent *entry; proc && (entry = readdir(proc));) {
        uint64_t pid = 0;
        char line[256];
        if (parse_count(entry->d_name, &pid) < 0 ||
            file_read_text(PATH("/proc/%s/stat", entry->d_name), line, sizeof line) < 0)
            continue;
        /* The line goes "PID (NAME) S PARENT GROUP", and a name may hold anything. */
        const char *cursor = strrchr(line, ')');
        if (!cursor || strlen(cursor) < strlen(") S"))
            continue;
        cursor += strlen(") S");
        Member *member = LIST_ADD(*all);
        member->pid = (pid_t)pid;
        member->parent = (pid_t)next_count(&cursor);
        member->group = (pid_t)next_count(&cursor);
    }
    if (proc)
        closedir(proc);
}

static Members list_descendants(void) {
    Members all = {0};
    list_processes(&all);
    /* Moves the children of each one that is found to the front, behind those found before. */
    size_t found = 0;
    for (size_t next = 0; next <= found; next++) {
        pid_t parent = next == 0 ? getpid() : all.items[next - 1].pid;
        for (size_t i = found; i < all.n; i++) {
            if (all.items[i].parent != parent)
                continue;
            Member child = all.items[i];
            all.items[i] = all.items[found];
            all.items[found++] = child;
        }
    }
    all.n = found;
    return all;
}

uint64_t family_running_written_bytes(void) {
    static const char label[] = "\nwrite_bytes:";
    Members members = list_descendants();
    uint64_t bytes = 0;
    FOR_EACH(member, members) {
        char text[512];
        file_read_text(PATH("/proc/%d/io", member->pid), text, sizeof text);
        const char *cursor = strstr(text, label);
        if (!cursor)
            continue;
        cursor += strlen(label);
        bytes += next_count(&cursor);
    }
    free(members.items);
    return bytes;
}

static void signal_all(pid_t group, int number) {
    Members members = list_descendants();
    if (group > 0)
        kill(-group, number);
    FOR_EACH(member, members)
        if (member->group != group)
            kill(member->pid, number);
    free(members.items);
}

/* Returns true once no child is left. */
static bool reap_for(uint64_t usec) {
    uint64_t deadline_usec = now_usec() + usec;
    for (;;) {
        pid_t pid = waitpid(-1, NULL, WNOHANG);
        if (pid < 0)
            return true;
        if (pid > 0)
            continue;
        if (now_usec() >= deadline_usec)
            return false;
        usleep(MSEC);
    }
}

void family_end(pid_t group) {
    if (reap_for(0))
        return;
    signal_all(group, SIGTERM);
    if (reap_for(TERM_USEC))
        return;
    for (uint64_t waited_usec = 0; waited_usec < KILL_USEC; waited_usec += RESEND_USEC) {
        signal_all(group, SIGKILL);
        if (reap_for(RESEND_USEC))
            return;
    }
}
