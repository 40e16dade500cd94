#include "device/pcie.h"

#include "base/files.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

/* A PCIe link has no more. Virtual devices report placeholders such as 63 or 255. */
enum { MAX_LANES = 32 };

/* `which` is "current" or "max". */
static PcieLink read_link(const char *pci, const char *which) {
    PcieLink link = {.lanes = file_read_number(PATH("%s/%s_link_width", pci, which), 0)};
    char speed[32]; /* As in "16.0 GT/s PCIe", or "Unknown". */
    file_read_text(PATH("%s/%s_link_speed", pci, which), speed, sizeof speed);
    const char *cursor = speed;
    scan_real(&cursor, &link.gigatransfers);
    return pcie_capacity(link) > 0 && link.lanes <= MAX_LANES ? link : (PcieLink){0};
}

static bool reaches(PcieLink link, PcieLink goal) {
    return link.gigatransfers >= goal.gigatransfers && link.lanes >= goal.lanes;
}

PcieLink pcie_current_link(const char *controller) {
    const char *pci = PATH("%s/device", controller);
    return read_link(pci, "max").lanes ? read_link(pci, "current") : (PcieLink){0};
}

void pcie_check(const char *controller, const char *name, Findings *findings) {
    char pci[PATH_MAX];
    if (!realpath(PATH("%s/device", controller), pci))
        return;
    PcieLink now = pcie_current_link(controller);
    PcieLink drive = read_link(pci, "max");
    if (!now.lanes || reaches(now, drive))
        return;

    /* The port at the link's other end is the device's parent. It may be hidden, as in a guest. */
    PcieLink slot = read_link(PATH("%s/..", pci), "max");
    bool knows_slot = reaches(slot, now);
    PcieLink possible = {.gigatransfers = fmin(drive.gigatransfers, slot.gigatransfers),
                         .lanes = MIN(drive.lanes, slot.lanes)};
    if (knows_slot && reaches(now, possible)) {
        findings_add(findings, SEVERITY_NOTE, "pcie_slot", NULL,
                     "%s's slot limits its PCIe link to %s, and the drive can do %s", name,
                     PCIE_TEXT(now), PCIE_TEXT(drive));
        return;
    }
    findings_add(findings, SEVERITY_PROBLEM, "pcie_link",
                 PATH("sudo lspci -vv -s %s | grep Lnk  # then reseat it, or try another slot",
                      QUOTED(path_last_name(pci))),
                 "%s's PCIe link runs at %s, and the drive%s can do %s", name, PCIE_TEXT(now),
                 knows_slot ? " and its slot" : "", PCIE_TEXT(knows_slot ? possible : drive));
}
