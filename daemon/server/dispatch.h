/* From a request's text to the method that answers it. */
#pragma once

#include "daemon/server/connection.h"
#include "daemon/server/memo.h"

/* Handlers for connections. They keep polled replies in the memo. */
CallHandlers dispatch_handlers(Memo *memo);
