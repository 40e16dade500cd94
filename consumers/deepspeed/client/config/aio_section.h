/* The aio section. DeepSpeed's parser passes its values on unchecked, so a fault in one shows only
 * when the job opens its first file. */
#pragma once

#include "consumers/deepspeed/client/config/checker.h"

/* `section` may be NULL. Returns the setting that it gives, or zeros if DeepSpeed would fail. */
Aio aio_section_check(const Checker *checker, const Member *section);
