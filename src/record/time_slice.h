/* Lets the program's threads go ahead of the recorder. From Linux 6.12 on, a thread that wakes
 * takes the CPU from one whose time slice is longer than its own. A longer slice does not lessen
 * the recorder's share of a busy CPU, as a lower priority would, so it loses no events by this. */
#ifndef WW_RECORD_TIME_SLICE_H
#define WW_RECORD_TIME_SLICE_H

/* For the calling thread, and for what it starts from then on. It does nothing on older kernels. */
void time_slice_lengthen(void);

#endif
