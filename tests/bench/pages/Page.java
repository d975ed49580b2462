import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/** Serves one small page on the port that is given, from a pool of threads.
 * With -Dparked=N it has a virtual thread for each request instead, and N more that only wait. */
public final class Page {
    private Page() {}

    public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        byte[] page = "ok\n".getBytes(StandardCharsets.US_ASCII);
        InetSocketAddress address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
        HttpServer server = HttpServer.create(address, 0);
        server.createContext("/", exchange -> {
            exchange.sendResponseHeaders(200, page.length);
            exchange.getResponseBody().write(page);
            exchange.close();
        });
        Integer parked = Integer.getInteger("parked");
        Executor threads = parked == null
            ? Executors.newFixedThreadPool(4)
            : (Executor)Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        for (int i = 0; parked != null && i < parked; i++)
            threads.execute(LockSupport::park);
        server.setExecutor(threads);
        server.start();
    }
}
