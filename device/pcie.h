/* The PCIe link of a drive's controller. `controller` is its directory in sysfs. */
#pragma once

#include "model/findings.h"

/* All zeros where there is no link, or the kernel does not know it. */
typedef struct PcieLink {
    double gigatransfers;
    uint64_t lanes;
} PcieLink;

PcieLink pcie_current_link(const char *controller);

/* For comparing links. It leaves out the encoding, which takes a little more from the oldest. */
static inline double pcie_capacity(PcieLink link) {
    return link.gigatransfers * (double)link.lanes;
}

#define PCIE_TEXT(link) PATH("%g GT/s x%ju", (link).gigatransfers, (uintmax_t)(link).lanes)

/* Holds the link against what the drive of this name can do, and against what its slot can. */
void pcie_check(const char *controller, const char *name, Findings *findings);
