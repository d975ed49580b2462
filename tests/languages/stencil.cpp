/* Usage: stencil STEPS. An OpenMP stencil, with a barrier after each step. */
#include <cstdlib>

#define CELLS (1 << 20)

static double grid[2][CELLS];

int main(int, char **arguments)
{
    grid[0][CELLS / 2] = 1;
    for (int step = 0; step < atoi(arguments[1]); step++) {
        const double *from = grid[step % 2];
#pragma omp parallel for
        for (int i = 1; i < CELLS - 1; i++)
            grid[!(step % 2)][i] = (from[i - 1] + from[i] + from[i + 1] + 1) / 3;
    }
    return grid[0][1] < 0;
}
