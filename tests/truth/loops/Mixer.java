import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Mixes sound every 20 ms. A playlist is loaded inside the mixer's lock, or outside it. */
public class Mixer {
    static final Object PLAYLIST = new Object();
    static volatile long last;
    static volatile long gap;

    static void mix() {
        synchronized (PLAYLIST) {
            long now = System.nanoTime();
            gap = last == 0 ? 0 : Math.max(gap, now - last);
            last = now;
        }
    }

    static void loadPlaylist() throws InterruptedException {
        Thread.sleep(150);
    }

    public static void main(String[] arguments) throws Exception {
        ScheduledExecutorService timer = Executors.newScheduledThreadPool(1, task -> new Thread(task, "mixer"));
        timer.scheduleAtFixedRate(Mixer::mix, 0, 20, TimeUnit.MILLISECONDS);
        Thread.sleep(1000);
        synchronized (arguments[0].equals("inside") ? PLAYLIST : new Object()) {
            loadPlaylist();
        }
        Thread.sleep(1000);
        timer.shutdown();
        Files.writeString(Path.of("gap"), gap / 1_000_000 + "\n");
    }
}
