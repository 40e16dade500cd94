/* The control groups that limit this process. */
#pragma once

#include "base/basics.h"

/* Gives the folder of each group with a memory or CPU controller, of either version, and of every
 * group above those. `root` is "" outside tests. */
typedef void CgroupVisitor(const char *folder, void *userdata);
void cgroups_visit(const char *root, CgroupVisitor *visit, void *userdata);
