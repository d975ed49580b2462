/* What the recorder shares with CPython's row in the table of runtimes. */
#ifndef WW_MODEL_RUNTIMES_PYTHON_H
#define WW_MODEL_RUNTIMES_PYTHON_H

/* The module of every frame of Python code. */
#define PYTHON_FRAME_MODULE "[python]"
/* The function of a frame that stands for a collection. */
#define PYTHON_COLLECTOR_NAME "(garbage collector)"
/* The variable from which all of an interpreter's state is reached. */
#define PYTHON_STATE_SYMBOL "_PyRuntime"

#endif
