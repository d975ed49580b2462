// Usage: shop PORT. An HTTP server. /report computes, and /export blocks in a system call.
package main

import (
	"log"
	"net/http"
	"os"
	"syscall"
	"time"
)

var checksum int

//go:noinline
func renderReport() {
	for end := time.Now().Add(200 * time.Millisecond); time.Now().Before(end); {
		for i := 0; i < 50000; i++ {
			checksum = checksum*31 + i
		}
	}
}

func exportOrders() {
	left := syscall.NsecToTimespec(int64(200 * time.Millisecond))
	for syscall.Nanosleep(&left, &left) == syscall.EINTR {
	}
}

func serve(answer http.ResponseWriter, request *http.Request) {
	switch request.URL.Path {
	case "/report":
		renderReport()
	case "/export":
		exportOrders()
	}
	answer.Write([]byte("served"))
}

func main() {
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], http.HandlerFunc(serve)))
}
