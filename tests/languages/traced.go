// Usage: traced KIND FILE [SIZE]. Writes Go's own trace of a program with one planted cause.
package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"runtime/trace"
	"strconv"
	"sync"
	"time"
)

var (
	ledger sync.Mutex
	total  int
)

func compute(length time.Duration) {
	for began := time.Now(); time.Since(began) < length; {
		for i := 0; i < 10000; i++ {
			total += i
		}
	}
}

func audit() {
	ledger.Lock()
	time.Sleep(60 * time.Millisecond) // audits
	ledger.Unlock()
}

func post() {
	ledger.Lock() // posts
	total++
	ledger.Unlock()
}

func inParallel(count int, work func(int)) {
	var group sync.WaitGroup
	for i := 0; i < count; i++ {
		group.Add(1)
		go func(number int) {
			defer group.Done()
			work(number)
		}(i)
	}
	group.Wait()
}

func locks(rounds int) {
	for round := 0; round < rounds; round++ {
		ctx, task := trace.NewTask(context.Background(), "round")
		trace.Log(ctx, "password", "a secret")
		inParallel(4, func(number int) {
			if number == 0 {
				audit()
				return
			}
			time.Sleep(5 * time.Millisecond)
			trace.WithRegion(ctx, "posting", post)
		})
		task.End()
	}
}

func compress(items <-chan int, done chan<- bool) {
	for range items {
		compute(25 * time.Millisecond)
	}
	done <- true
}

func pipeline(count int) {
	items, done := make(chan int), make(chan bool)
	go compress(items, done)
	for i := 0; i < count; i++ {
		items <- i
	}
	close(items)
	<-done
}

func get(url string) {
	if answer, err := http.Get(url); err == nil {
		io.Copy(io.Discard, answer.Body)
		answer.Body.Close()
	}
}

func handleAudit(http.ResponseWriter, *http.Request) { audit() }

func handlePost(http.ResponseWriter, *http.Request) { post() }

func server(rounds int) {
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	http.HandleFunc("/audit", handleAudit)
	http.HandleFunc("/post", handlePost)
	go http.Serve(listener, nil)
	url := "http://" + listener.Addr().String()
	inParallel(2, func(number int) {
		for i := 0; number == 0 && i < rounds; i++ {
			time.Sleep(40 * time.Millisecond)
			get(url + "/audit")
		}
		for i := 0; number == 1 && i < 10*rounds; i++ {
			time.Sleep(3 * time.Millisecond)
			get(url + "/post")
		}
	})
}

func crowd(rounds int) {
	for round := 0; round < rounds; round++ {
		inParallel(100, func(int) { post() })
	}
}

func main() {
	kinds := map[string]func(int){"locks": locks, "pipeline": pipeline, "server": server, "crowd": crowd}
	size := 4
	if len(os.Args) > 3 {
		size, _ = strconv.Atoi(os.Args[3])
	}
	file, _ := os.Create(os.Args[2])
	trace.Start(file)
	kinds[os.Args[1]](size)
	trace.Stop()
}
