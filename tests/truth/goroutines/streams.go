// Servers and clients of gRPC and HTTP/2. Messages are plain bytes, so no generated code is needed.
//
//	streams grpc|grpc-workers|grpc-tls|http|https ADDRESS    serves; TLS takes cert.pem and key.pem
//	streams ask-grpc|ask-grpc-tls|ask-http1|ask-http2 ADDRESS RARE_PATH
//	streams ask-etcd ADDRESS
//
// A client asks for three seconds, once in 40 times for the rare path. It prints how long each
// request took, in nanoseconds.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sort"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/encoding"
)

const slow = 150 * time.Millisecond

func check(err error) {
	if err != nil {
		panic(err)
	}
}

type bytesCodec struct{}

func (bytesCodec) Name() string                        { return "proto" }
func (bytesCodec) Marshal(message any) ([]byte, error) { return *message.(*[]byte), nil }
func (bytesCodec) Unmarshal(data []byte, message any) error {
	*message.(*[]byte) = data
	return nil
}

var stock sync.Mutex

//go:noinline
func recountStock() {
	stock.Lock()
	defer stock.Unlock()
	time.Sleep(slow)
}

//go:noinline
func reserveItem() {
	go recountStock()
	time.Sleep(time.Millisecond)
	stock.Lock()
	defer stock.Unlock()
}

//go:noinline
func rankItems() {
	keys := make([]int, 20000)
	for end := time.Now().Add(slow); time.Now().Before(end); {
		for i := range keys {
			keys[i] = i * 7919 % 10007
		}
		sort.Ints(keys)
	}
}

var handlers = map[string]func(){"Ping": func() {}, "Reserve": reserveItem, "Rank": rankItems}

func serveGRPC(address string, options ...grpc.ServerOption) {
	service := grpc.ServiceDesc{ServiceName: "Store", HandlerType: (*any)(nil)}
	for name, work := range handlers {
		work := work
		handle := func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			message := new([]byte)
			defer work()
			return message, decode(message)
		}
		service.Methods = append(service.Methods, grpc.MethodDesc{MethodName: name, Handler: handle})
	}
	listener, err := net.Listen("tcp", address)
	check(err)
	server := grpc.NewServer(options...)
	server.RegisterService(&service, struct{}{})
	check(server.Serve(listener))
}

func servePage(w http.ResponseWriter, r *http.Request) {
	handlers[strings.TrimPrefix(r.URL.Path, "/Store/")]()
	io.WriteString(w, "ok\n")
}

// Only the scene's own certificate is trusted.
func clientTLS() *tls.Config {
	certificate, err := os.ReadFile("cert.pem")
	check(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	return &tls.Config{RootCAs: roots}
}

func keepAsking(usual, rare string, ask func(path string)) {
	var clients sync.WaitGroup
	var count int64
	end := time.Now().Add(3 * time.Second)
	for i := 0; i < 6; i++ {
		clients.Add(1)
		go func() {
			defer clients.Done()
			for ; time.Now().Before(end); time.Sleep(25 * time.Millisecond) {
				path, began := usual, time.Now()
				if atomic.AddInt64(&count, 1)%40 == 0 {
					path = rare
				}
				ask(path)
				fmt.Println(time.Since(began).Nanoseconds())
			}
		}()
	}
	clients.Wait()
}

func caller(address string, security grpc.DialOption) func(method string, message []byte) {
	connection, err := grpc.Dial(address, security, grpc.WithBlock(), grpc.WithNoProxy())
	check(err)
	return func(method string, message []byte) {
		check(connection.Invoke(context.Background(), method, &message, new([]byte)))
	}
}

func askGRPC(address, rare string, security grpc.DialOption) {
	call := caller(address, security)
	keepAsking("/Store/Ping", rare, func(method string) { call(method, nil) })
}

// The first field of both requests is the key. Ranges are told to skip the wait for earlier writes.
func askEtcd(address string) {
	const put, get = "/etcdserverpb.KV/Put", "/etcdserverpb.KV/Range"
	messages := map[string]string{put: "\x0a\x01k\x12\x01v", get: "\x0a\x01k\x38\x01"}
	call := caller(address, grpc.WithInsecure())
	keepAsking(get, put, func(method string) { call(method, []byte(messages[method])) })
}

func askHTTP(address, rare string, isHTTP2 bool) {
	client := http.Client{Transport: &http.Transport{TLSClientConfig: clientTLS(), ForceAttemptHTTP2: isHTTP2, MaxIdleConnsPerHost: 16}}
	keepAsking("/Store/Ping", rare, func(path string) {
		answer, err := client.Get("https://" + address + path)
		check(err)
		io.Copy(io.Discard, answer.Body)
		answer.Body.Close()
	})
}

func main() {
	encoding.RegisterCodec(bytesCodec{})
	address, rare := os.Args[2], os.Args[len(os.Args)-1]
	switch os.Args[1] {
	case "grpc":
		serveGRPC(address)
	case "grpc-workers":
		serveGRPC(address, grpc.NumStreamWorkers(4))
	case "grpc-tls":
		certificate, err := credentials.NewServerTLSFromFile("cert.pem", "key.pem")
		check(err)
		serveGRPC(address, grpc.Creds(certificate))
	case "https":
		check(http.ListenAndServeTLS(address, "cert.pem", "key.pem", http.HandlerFunc(servePage)))
	case "http":
		check(http.ListenAndServe(address, http.HandlerFunc(servePage)))
	case "ask-grpc":
		askGRPC(address, rare, grpc.WithInsecure())
	case "ask-grpc-tls":
		askGRPC(address, rare, grpc.WithTransportCredentials(credentials.NewTLS(clientTLS())))
	case "ask-etcd":
		askEtcd(address)
	case "ask-http1", "ask-http2":
		askHTTP(address, rare, os.Args[1] == "ask-http2")
	}
}
