/* An OpenMP stencil, with a barrier after each step. */
#define CELLS (1 << 20)

static double grid[2][CELLS];

int main(void)
{
    grid[0][CELLS / 2] = 1;
    for (int step = 0; step < 2000; step++) {
        const double *from = grid[step % 2];
#pragma omp parallel for
        for (int i = 1; i < CELLS - 1; i++)
            grid[!(step % 2)][i] = (from[i - 1] + from[i] + from[i + 1] + 1) / 3;
    }
    return grid[0][1] < 0;
}
