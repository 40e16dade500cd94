/* A worker: aiotuned run again with --worker, to do one task on a mount as the caller. */
#pragma once

int worker_main(void);
