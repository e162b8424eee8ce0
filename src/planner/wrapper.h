/* What our plan nodes share.  Each returns the rows of a plan beneath it, column for column. */
#ifndef HNSW_PLANNER_WRAPPER_H
#define HNSW_PLANNER_WRAPPER_H

#include "nodes/extensible.h"

/* A path with the rows, order and costs of the first of its inputs. */
extern CustomPath *wrapper_path(const CustomPathMethods *methods, RelOptInfo *rel, List *inputs);

extern CustomScan *wrapper_plan(const CustomScanMethods *methods, const CustomPath *path,
                                List *columns, List *inputs);

/* Allocates a state that begins with a CustomScanState. */
extern Node *wrapper_state(const CustomExecMethods *methods, size_t size);

/* Returns a slot for rows read from a tuplestore, and allows the node to return any kind. */
extern TupleTableSlot *wrapper_begin(CustomScanState *node);

/* Initialises an input, which may happen at any time.  EXPLAIN shows only those that were. */
extern PlanState *wrapper_open_input(CustomScanState *node, int input, int flags);

/* Tells the open inputs which parameters changed.  They rescan when they are next read. */
extern void wrapper_pass_changes(CustomScanState *node);

extern void wrapper_close_inputs(CustomScanState *node);

#endif
