/* The lowering of a builder's nodes, which are canonical already. */
#ifndef TENON_CORE_LOWERING_CANONICAL_H
#define TENON_CORE_LOWERING_CANONICAL_H

#include "core/lowering/lowering.h"

/* The variant is a tenon_operation. One dimension of a reshape may be TENON_DYNAMIC. */
lowering_function lower_canonical;

#endif
