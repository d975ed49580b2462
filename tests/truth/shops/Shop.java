import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import javax.servlet.AsyncContext;
import javax.servlet.ServletResponse;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.handler.AbstractHandler;

/** A shop on Jetty. With -Dsessions=N it keeps that many, and collects all garbage now and then. */
public final class Shop extends AbstractHandler {
    private final ScheduledExecutorService timer = Executors.newScheduledThreadPool(1);
    private final Semaphore connections = new Semaphore(2, true);
    private final List<String> sessions = new ArrayList<>();
    private long price = 1;

    private synchronized void readPrice() {
        price++;
    }

    private void askStock() throws IOException {
        URI stock = URI.create("http://" + System.getenv("STOCK") + "/wait/40");
        connections.acquireUninterruptibly();
        try (InputStream answer = stock.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
            answer.readAllBytes();
        } finally {
            connections.release();
        }
    }

    private static void answer(ServletResponse response) throws IOException {
        response.setContentLength(6);
        response.getOutputStream().print("served");
    }

    private void answerLater(AsyncContext poll) {
        timer.schedule(() -> {
            answer(poll.getResponse());
            poll.complete();
            return null;
        }, 800, TimeUnit.MILLISECONDS);
    }

    @Override
    public void handle(String path, Request base, HttpServletRequest request, HttpServletResponse response)
            throws IOException {
        base.setHandled(true);
        switch (path) {
            case "/price" -> readPrice();
            case "/stock" -> askStock();
            case "/poll" -> answerLater(request.startAsync());
            default -> { }
        }
        if (!request.isAsyncStarted()) answer(response);
    }

    public static void main(String[] arguments) throws Exception {
        Shop shop = new Shop();
        for (int i = Integer.getInteger("sessions", 0); i > 0; i--) shop.sessions.add(Integer.toString(i));
        Runnable chore = shop.sessions.isEmpty() ? shop::readPrice : System::gc;
        shop.timer.scheduleWithFixedDelay(chore, 1500, 600, TimeUnit.MILLISECONDS);
        Server server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
        server.setHandler(shop);
        server.start();
    }
}
