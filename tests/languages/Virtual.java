// Usage: [-Dbackend=PORT] Virtual PORT KIND [IDLE_THREADS] | Virtual PORT backend | Virtual 0 deadlock
//        | Virtual yields THREADS ROUNDS
//
// A server with a virtual thread for each request. Every request passes a guard of that KIND, which
// /slow holds for 80 ms. Each request that was held up prints its thread's id and its holder's.
// Decoys hold other guards in the same methods, and linger there when they have let go.
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

@SuppressWarnings("deprecation") // JDK 17 has only getId.
public class Virtual {
    static final int HOLD_MS = 80;
    static ExecutorService threads;
    static String kind;
    static int backendPort;
    static volatile long total;

    static final class ConnectionPool {
        private final BlockingQueue<Object> free = new ArrayBlockingQueue<>(1);

        ConnectionPool() {
            giveBack();
        }

        void borrow() throws InterruptedException {
            free.take();
        }

        void giveBack() {
            free.add(this);
        }
    }

    static final class Token {
        final Lock lock = new ReentrantLock();
        final ReentrantReadWriteLock table = new ReentrantReadWriteLock();
        final Semaphore permits = new Semaphore(1);
        final ConnectionPool pool = new ConnectionPool();
        volatile long holder;

        Object work(Callable<?> held) throws Exception {
            if (held == null)
                return null;
            holder = Thread.currentThread().getId();
            return held.call();
        }

        void withLock(Lock taken, Callable<?> held, int lingers) throws Exception {
            taken.lock(); /* locks */
            work(held);
            taken.unlock();
            linger(lingers);
        }

        void withMonitor(Callable<?> held, int lingers) throws Exception {
            synchronized (this) {
                work(held);
            }
            linger(lingers);
        }

        void withPermit(Callable<?> held, int lingers) throws Exception {
            permits.acquire();
            work(held);
            permits.release();
            linger(lingers);
        }

        void withConnection(Callable<?> held, int lingers) throws Exception {
            pool.borrow();
            work(held);
            pool.giveBack();
            linger(lingers);
        }

        void withPermitElsewhere(Callable<?> held) throws Exception {
            permits.acquire();
            work(held);
            permits.release();
        }

        // `held` is what it does while it holds the guard, or null.
        void pass(Callable<?> held, int lingers, boolean isPlanted) throws Exception {
            switch (kind) {
            case "monitor" -> withMonitor(held, lingers);
            case "writer" -> withLock(isPlanted ? table.writeLock() : table.readLock(), held, lingers);
            case "reader" -> withLock(isPlanted ? table.readLock() : table.writeLock(), held, lingers);
            case "semaphore" -> withPermit(held, lingers);
            case "elsewhere" -> {
                if (isPlanted)
                    withPermitElsewhere(held);
                else
                    withPermit(held, lingers);
            }
            case "pool" -> withConnection(held, lingers);
            case "future" -> {
                if (held != null)
                    threads.submit(() -> work(held)).get();
            }
            case "completable" -> {
                if (held != null)
                    CompletableFuture.runAsync(() -> quietly(() -> work(held)), threads).join();
            }
            case "join" -> {
                if (held != null)
                    joinVirtual(() -> quietly(() -> work(held)));
            }
            default -> withLock(lock, held, lingers);
            }
        }
    }

    static final Token TOKEN = new Token();

    static void quietly(Callable<?> task) {
        try {
            task.call();
        } catch (Exception failure) {
            throw new IllegalStateException(failure);
        }
    }

    static void joinVirtual(Runnable task) throws Exception {
        ((Thread)Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
    }

    static void linger(int millis) throws InterruptedException {
        if (millis > 0)
            Thread.sleep(millis);
    }

    static Object refreshToken() throws IOException {
        if (kind.equals("computing")) {
            for (long end = System.nanoTime() + HOLD_MS * 1_000_000L; System.nanoTime() < end;)
                for (int i = 0; i < 1000; i++)
                    total += i;
            return null;
        }
        try (Socket backend = new Socket(InetAddress.getLoopbackAddress(), backendPort)) {
            backend.getOutputStream().write(1);
            return backend.getInputStream().read();
        }
    }

    static Object hold() throws Exception {
        TOKEN.pass(Virtual::refreshToken, 0, true);
        return null;
    }

    static Object answer(HttpExchange exchange) throws Exception {
        long began = System.nanoTime();
        if (!exchange.getRequestURI().getPath().equals("/slow"))
            TOKEN.pass(null, 0, false);
        else if (kind.equals("background"))
            threads.submit(Virtual::hold);
        else if (kind.equals("platform"))
            new Thread(() -> quietly(Virtual::hold), "refresher").start();
        else if (!kind.equals("healthy"))
            hold();
        long self = Thread.currentThread().getId();
        long holder = TOKEN.holder;
        boolean wasHeldUp = System.nanoTime() - began > HOLD_MS * 500_000L && holder != self;
        byte[] body = "served".getBytes();
        exchange.sendResponseHeaders(200, body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
        if (wasHeldUp)
            System.out.print(self + " " + holder + "\n");
        return null;
    }

    static int random(int limit) {
        return 1 + ThreadLocalRandom.current().nextInt(limit);
    }

    // Before JDK 24 a decoy that slept in a monitor would keep its carrier.
    static Object decoy() throws Exception {
        Token own = new Token();
        boolean mayHold = !kind.equals("monitor") || Runtime.version().feature() >= 24;
        for (;;) {
            own.pass(mayHold ? () -> {
                linger(random(2 * HOLD_MS));
                return null;
            } : null, random(HOLD_MS), false);
        }
    }

    // The service that a holder calls.
    static Object backend(ServerSocket listener) throws Exception {
        for (;;) {
            try (Socket client = listener.accept()) {
                client.getInputStream().read();
                linger(HOLD_MS);
                client.getOutputStream().write(1);
            }
        }
    }

    static void yields(int count, int rounds) throws Exception {
        for (int round = 0; round < rounds; round++) {
            long began = System.nanoTime();
            threads.invokeAll(java.util.Collections.nCopies(count, () -> {
                for (int i = 0; i < 200_000 / count; i++)
                    Thread.yield();
                return null;
            }));
            System.out.println((System.nanoTime() - began) / 1000);
        }
    }

    static Object cross(Object first, Object second) throws InterruptedException {
        synchronized (first) {
            linger(100);
            synchronized (second) {
                return null;
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        threads = (ExecutorService)Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        kind = arguments[1];
        if (arguments[0].equals("yields")) {
            yields(Integer.parseInt(arguments[1]), Integer.parseInt(arguments[2]));
            return;
        }
        if (kind.equals("deadlock")) {
            Object other = new Object();
            threads.submit(() -> cross(TOKEN, other));
            threads.submit(() -> cross(other, TOKEN));
            linger(300);
            System.out.println("ready");
            linger(60_000);
            return;
        }
        InetAddress loopback = InetAddress.getLoopbackAddress();
        int port = Integer.parseInt(arguments[0]);
        if (kind.equals("backend"))
            backend(new ServerSocket(port, 50, loopback));
        backendPort = Integer.getInteger("backend", 0);
        for (int i = 0; i < 4; i++)
            threads.submit(Virtual::decoy);
        for (int i = 0; arguments.length > 2 && i < Integer.parseInt(arguments[2]); i++)
            threads.submit(() -> LockSupport.park());
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = HttpServer.create(new InetSocketAddress(loopback, port), 50);
        server.createContext("/", exchange -> quietly(() -> answer(exchange)));
        server.setExecutor(threads);
        server.start();
    }
}
