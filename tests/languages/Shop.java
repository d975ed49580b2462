// An HTTP server with a pool of threads. /reprice holds the catalogue's monitor for 200 ms.
// With "load" after the port, it sends itself requests and exits.
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;

public class Shop {
    static final class Catalogue {
        private long price = 1;

        synchronized long price() {
            return price;
        }

        synchronized void reprice() {
            for (long end = System.nanoTime() + 200_000_000; System.nanoTime() < end;)
                for (int i = 0; i < 1000; i++)
                    price = price * 31 + i;
        }
    }

    static final Catalogue CATALOGUE = new Catalogue();

    static void answer(HttpExchange exchange) throws IOException {
        String path = exchange.getRequestURI().getPath();
        if (path.equals("/reprice"))
            CATALOGUE.reprice();
        long price = CATALOGUE.price();
        if (path.equals("/rank"))
            price = new Random(price).longs(10_000).sorted().sum();
        byte[] body = (price + " served").getBytes();
        exchange.sendResponseHeaders(200, body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }

    static void ask(int port) {
        try (InputStream body = URI.create("http://127.0.0.1:" + port + "/rank").toURL().openStream()) {
            body.readAllBytes();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    public static void main(String[] arguments) throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = HttpServer.create(
            new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(arguments[0])), 64);
        server.createContext("/", Shop::answer);
        server.setExecutor(Executors.newFixedThreadPool(8));
        server.start();
        if (arguments.length > 1) {
            IntStream.range(0, 4000).parallel().forEach(i -> ask(server.getAddress().getPort()));
            System.exit(0);
        }
    }
}
