// Requests that wait in every way, for good, beside a deadlock. It prints a line once they all do.
// It ends when its input does. With the argument "batch" it is a job that ends, one of whose workers is slow.
package main

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

type account struct {
	name string
	lock sync.Mutex
}

var (
	rates sync.Mutex
	index sync.RWMutex
)

//go:noinline
func (from *account) transfer(to *account, both *sync.WaitGroup) {
	from.lock.Lock()
	both.Done()
	both.Wait()
	to.lock.Lock() // second account
	to.lock.Unlock()
	from.lock.Unlock()
}

//go:noinline
func refreshRates(held *sync.WaitGroup) {
	rates.Lock()
	index.Lock()
	held.Done()
	time.Sleep(time.Hour)
	index.Unlock()
	rates.Unlock()
}

// It has had the lock, and so must not be taken for its holder.
//
//go:noinline
func peekAtRates(peeked *sync.WaitGroup) {
	rates.Lock()
	rates.Unlock()
	peeked.Done()
	time.Sleep(time.Hour)
}

//go:noinline
func quote() {
	rates.Lock() // quote
	rates.Unlock()
}

//go:noinline
func search() {
	index.RLock()
	index.RUnlock()
}

//go:noinline
func produce(orders chan string) {
	for {
		orders <- "tea"
	}
}

//go:noinline
func consume(orders chan int) { <-orders }

//go:noinline
func choose(left, right chan int) {
	select {
	case <-left:
	case <-right:
	}
}

//go:noinline
func gather() {
	var never sync.WaitGroup
	never.Add(1)
	never.Wait()
}

//go:noinline
func awaitSignal(condition *sync.Cond) {
	condition.L.Lock()
	condition.Wait()
}

// Nobody accepts the connection, but the kernel completes it.
//
//go:noinline
func fetch() {
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	defer listener.Close()
	http.Get("http://" + listener.Addr().String())
}

//go:noinline
func doze() { <-time.After(time.Hour) }

var pages = map[string]func(){
	"/mutex":     quote,
	"/rwmutex":   search,
	"/send":      func() { produce(make(chan string, 2)) },
	"/receive":   func() { consume(make(chan int)) },
	"/select":    func() { choose(make(chan int), make(chan int)) },
	"/group":     gather,
	"/condition": func() { awaitSignal(sync.NewCond(new(sync.Mutex))) },
	"/network":   fetch,
	"/timer":     doze,
}

//go:noinline
func slowPart(done *sync.WaitGroup) {
	time.Sleep(400 * time.Millisecond)
	done.Done()
}

//go:noinline
func quickPart(done *sync.WaitGroup) {
	time.Sleep(100 * time.Millisecond)
	done.Done()
}

// Starts each as a goroutine, and waits until all have said so.
func await(starts ...func(*sync.WaitGroup)) {
	var group sync.WaitGroup
	group.Add(len(starts))
	for _, start := range starts {
		go start(&group)
	}
	group.Wait()
}

func main() {
	if len(os.Args) > 1 {
		await(quickPart, slowPart, quickPart)
		return
	}
	await(peekAtRates)
	await(refreshRates)
	ada, bob := &account{name: "ada"}, &account{name: "bob"}
	await(func(both *sync.WaitGroup) { ada.transfer(bob, both) }, func(both *sync.WaitGroup) { bob.transfer(ada, both) })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	asked := make(chan bool)
	go http.Serve(listener, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		asked <- true
		pages[r.URL.Path]()
	}))
	for path := range pages {
		go http.Get("http://" + listener.Addr().String() + path)
		<-asked
	}
	fmt.Println("waiting")
	bufio.NewReader(os.Stdin).ReadString(0)
}
