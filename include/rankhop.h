/** @file
 *  rankhop: mini-batches for graph neural networks, from a graph spread over MPI ranks.
 *
 *  Conventions of every header:
 *  - A call is Local, or Collective over the compute ranks. A rank with no work still makes a
 *    collective call, and a failure on one rank reaches all with the same code and message.
 *  - A NULL handle names no world, so it fails on its own rank alone; see rh_world_refuse().
 *  - Collective calls on a world, its graphs and its samplers take turns if several threads make
 *    them, and fail with RH_ERR_MISMATCH where the ranks' orders pair different calls. Each loader
 *    may have a thread of its own. Independent requests may come from any threads at once.
 *  - Inputs are copied unless said to be borrowed. After a failure, outputs hold nothing of use.
 *  - An options struct is filled by its _init function and then changed; NULL means the defaults.
 *    Its struct_size and reserved fields stay as _init left them.
 *  - Structs that the library hands out by pointer may gain fields at their end.
 *  - A type is given by name, and NULL means the only one of its kind.
 *  - Functions that end a handle take its address, accept NULL there, and clear it. A collective
 *    one that fails because another rank made a different call may leave the handle set. */
#ifndef RANKHOP_H
#define RANKHOP_H

#include <rankhop/base.h>
#include <rankhop/batch.h>
#include <rankhop/batch_builder.h>
#include <rankhop/builder.h>
#include <rankhop/call.h>
#include <rankhop/counters.h>
#include <rankhop/dataset.h>
#include <rankhop/embedding.h>
#include <rankhop/graph.h>
#include <rankhop/loader.h>
#include <rankhop/lookup.h>
#include <rankhop/partition.h>
#include <rankhop/query.h>
#include <rankhop/request.h>
#include <rankhop/results.h>
#include <rankhop/sampler.h>
#include <rankhop/schema.h>
#include <rankhop/topk.h>
#include <rankhop/world.h>

#endif
