/* Every difference between the supported versions of PostgreSQL. */
#ifndef HNSW_COMPAT_H
#define HNSW_COMPAT_H

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#endif
