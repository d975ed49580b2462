import java.util.Hashtable;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Two jobs: "tasks SIZE" scores in a pool, and "tables shared|own" counts in hash tables. */
public final class Scores {
    private Scores() {}

    private static long score(int first, int size) {
        long sum = 0;
        for (int i = 0; i < 200 * size; i++) {
            sum = sum * 31 + first + i;
        }
        return sum;
    }

    private static void scoreInPool(int size) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(2);
        for (int first = 0; first < 200000; first += 2 * size) {
            int from = first;
            Future<Long> left = pool.submit(() -> score(from, size));
            Future<Long> right = pool.submit(() -> score(from + size, size));
            left.get();
            right.get();
        }
        pool.shutdown();
    }

    private static void count(Map<Integer, Integer> table) {
        for (int i = 0; i < 15000000; i++) {
            table.put(i & 127, i & 63);
        }
    }

    private static void countInTables(boolean shared) throws InterruptedException {
        Map<Integer, Integer> table = new Hashtable<>();
        Thread other = new Thread(() -> count(shared ? table : new Hashtable<>()));
        other.start();
        count(table);
        other.join();
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments[0].equals("tasks")) {
            scoreInPool(Integer.parseInt(arguments[1]));
        } else {
            countInTables(arguments[1].equals("shared"));
        }
    }
}
