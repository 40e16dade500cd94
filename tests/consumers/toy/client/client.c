#include "client/cli/consumers.h"

const ClientOps toy_client = {0};
