#ifndef WW_RECORD_PRELOAD_NODE_H
#define WW_RECORD_PRELOAD_NODE_H

/* If the program is Node, has it write a perf map. Call it before the program's main. */
void node_ask_for_names(void);

#endif
