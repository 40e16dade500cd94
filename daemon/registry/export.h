/* Exporting this host's answers. */
#pragma once

#include "daemon/registry/entries.h"
#include "model/export.h"

typedef struct ExportedDrive {
    const Facts *facts;
    const char *name;        /* What its results are listed under. */
    const MountConfig *only; /* The one section to list. NULL lists all that are on the drive. */
} ExportedDrive;

typedef LIST(ExportedDrive) ExportedDriveList;

/* The page of these drives' export that the query asks for. No drive may be listed twice. */
int registry_export(const Registry *registry, const ExportedDriveList *drives,
                    const DeviceQuery *query, ExportReply *reply, Error *error);
