/* Two OpenMP threads do nearly all their work inside one critical section. */
static volatile double total;

__attribute__((noinline)) static void merge(void)
{
    for (int i = 0; i < 500000; i++)
        total = total + i;
}

int main(void)
{
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 200; i++) {
#pragma omp critical(totals)
        merge();
    }
    return 0;
}
