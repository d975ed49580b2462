// Serves port 8080, and resolves a name for each request with Go's own resolver.
package main

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
)

func findStock(answer http.ResponseWriter, _ *http.Request) {
	resolver := net.Resolver{PreferGo: true}
	if _, err := resolver.LookupHost(context.Background(), "stock.test"); err != nil {
		log.Print(err)
	}
	io.WriteString(answer, "served")
}

func main() {
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", http.HandlerFunc(findStock)))
}
