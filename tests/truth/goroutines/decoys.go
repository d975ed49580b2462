// A server whose requests are held up in many ways, beside goroutines that only look guilty.
//
// Usage: decoys ADDRESS
//
// Each kind of hold-up has a function waitFor<Kind>, in which requests wait, and a function
// hold<Kind>, which is to blame. The kinds take turns. On SIGUSR1 it prints how many requests have
// waited for long in each.
package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	holdFor = 70 * time.Millisecond
	long    = 20 * time.Millisecond
)

type account struct {
	name         string
	ledger, note sync.Mutex
	balance      int
}

type shard struct {
	sync.Mutex
	hits int
}

var (
	rates, audit   sync.Mutex
	tariff, ticket sync.Mutex
	index, catalog sync.RWMutex
	customer       = &account{name: "ada"}
	other          = &account{name: "bob"}
	shards         = make([]shard, 4)
	slot           = make(chan struct{}, 1)
	gate           = sync.NewCond(new(sync.Mutex))
	isShut         bool
	sink           uint64
	slowPeer       string
)

//go:noinline
func compute(length time.Duration) {
	sum := uint64(1)
	for end := time.Now().Add(length); time.Now().Before(end); {
		for i := uint64(0); i < 20000; i++ {
			sum = sum*31 + i
		}
	}
	atomic.StoreUint64(&sink, sum)
}

//go:noinline
func holdGlobal() {
	rates.Lock()
	time.Sleep(holdFor)
	rates.Unlock()
}

//go:noinline
func waitForGlobal() {
	rates.Lock()
	defer rates.Unlock()
}

//go:noinline
func (a *account) holdField() {
	a.ledger.Lock()
	if a.balance < 0 {
		a.ledger.Unlock()
		return
	}
	if answer, err := http.Get(slowPeer); err == nil {
		io.Copy(io.Discard, answer.Body)
		answer.Body.Close()
	}
	a.ledger.Unlock()
}

//go:noinline
func (a *account) waitForField() {
	a.ledger.Lock()
	a.balance++
	a.ledger.Unlock()
}

//go:noinline
func holdComputing() {
	tariff.Lock()
	defer tariff.Unlock()
	compute(holdFor)
}

//go:noinline
func waitForComputing() {
	tariff.Lock()
	defer tariff.Unlock()
}

//go:noinline
func takeTicket() { ticket.Lock() }

//go:noinline
func holdCallee() {
	takeTicket()
	time.Sleep(holdFor)
	ticket.Unlock()
}

//go:noinline
func waitForCallee() {
	takeTicket()
	ticket.Unlock()
}

//go:noinline
func holdWriter() {
	index.Lock()
	defer index.Unlock()
	time.Sleep(holdFor)
}

//go:noinline
func waitForWriter() {
	index.RLock()
	defer index.RUnlock()
}

//go:noinline
func holdReader() {
	catalog.RLock()
	defer catalog.RUnlock()
	time.Sleep(holdFor)
}

//go:noinline
func waitForReader() {
	catalog.Lock()
	defer catalog.Unlock()
}

//go:noinline
func holdShard(number int) {
	shards[number].Lock()
	defer shards[number].Unlock()
	time.Sleep(holdFor)
}

//go:noinline
func waitForShard(number int) {
	shards[number].Lock()
	shards[number].hits++
	shards[number].Unlock()
}

//go:noinline
func holdSlot() {
	slot <- struct{}{}
	time.Sleep(holdFor)
	<-slot
}

//go:noinline
func waitForSlot() {
	slot <- struct{}{}
	<-slot
}

//go:noinline
func holdGate() {
	gate.L.Lock()
	isShut = true
	gate.L.Unlock()
	time.Sleep(holdFor)
	gate.L.Lock()
	isShut = false
	gate.L.Unlock()
	gate.Broadcast()
}

//go:noinline
func waitForGate() {
	gate.L.Lock()
	defer gate.L.Unlock()
	for isShut {
		gate.Wait()
	}
}

//go:noinline
func holdGroup(group *sync.WaitGroup) {
	time.Sleep(holdFor)
	group.Done()
}

//go:noinline
func decoyQuickChild(group *sync.WaitGroup) {
	time.Sleep(holdFor / 3)
	group.Done()
}

//go:noinline
func waitForGroup() {
	var group sync.WaitGroup
	group.Add(2)
	go holdGroup(&group)
	go decoyQuickChild(&group)
	group.Wait()
}

//go:noinline
func holdResult(result chan<- int) {
	time.Sleep(holdFor)
	result <- 1
}

//go:noinline
func waitForResult() {
	result := make(chan int)
	go holdResult(result)
	select {
	case <-result:
	case <-time.After(time.Second):
	}
}

// It holds the neighbouring lock of the same account.
//
//go:noinline
func (a *account) decoyNeighbour() {
	a.note.Lock()
	defer a.note.Unlock()
	time.Sleep(holdFor)
}

// It holds the same lock of another account.
//
//go:noinline
func (a *account) decoyOtherAccount() {
	a.ledger.Lock()
	defer a.ledger.Unlock()
	time.Sleep(holdFor)
}

// It has had the lock, and has given it back.
//
//go:noinline
func decoyReleased(lock *sync.Mutex) {
	lock.Lock()
	lock.Unlock()
	time.Sleep(holdFor)
	lock.Lock()
	lock.Unlock()
}

// It holds one lock, and points to another.
//
//go:noinline
func decoyPointer(lock *sync.Mutex) {
	audit.Lock()
	time.Sleep(holdFor)
	audit.Unlock()
	if lock.TryLock() {
		lock.Unlock()
	}
}

//go:noinline
func decoyOtherShard(number int) {
	shards[number].Lock()
	defer shards[number].Unlock()
	time.Sleep(holdFor)
}

//go:noinline
func decoyBusy() {
	compute(3 * time.Millisecond)
	time.Sleep(20 * time.Millisecond)
}

type kind struct {
	name       string
	hold, wait func()
	slow       int64
}

var kinds = []*kind{
	{name: "Global", hold: holdGlobal, wait: waitForGlobal},
	{name: "Field", hold: customer.holdField, wait: customer.waitForField},
	{name: "Computing", hold: holdComputing, wait: waitForComputing},
	{name: "Callee", hold: holdCallee, wait: waitForCallee},
	{name: "Writer", hold: holdWriter, wait: waitForWriter},
	{name: "Reader", hold: holdReader, wait: waitForReader},
	{name: "Shard", hold: func() { holdShard(2) }, wait: func() { waitForShard(2) }},
	{name: "Slot", hold: holdSlot, wait: waitForSlot},
	{name: "Gate", hold: holdGate, wait: waitForGate},
	{name: "Group", hold: func() { time.Sleep(holdFor + long) }, wait: waitForGroup},
	{name: "Result", hold: func() { time.Sleep(holdFor + long) }, wait: waitForResult},
}

var turn int64

// Each holder has a goroutine of its own, which ends as it lets go.
func takeTurns() {
	for {
		done := make(chan bool)
		next := kinds[atomic.AddInt64(&turn, 1)%int64(len(kinds))]
		go func() { next.hold(); done <- true }()
		<-done
		time.Sleep(5 * time.Millisecond)
	}
}

func forever(work func()) {
	go func() {
		for {
			work()
		}
	}()
}

func serveSlowPeer() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	slowPeer = "http://" + listener.Addr().String()
	go http.Serve(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(holdFor) }))
}

func main() {
	serveSlowPeer()
	forever(customer.decoyNeighbour)
	forever(other.decoyOtherAccount)
	forever(func() { decoyReleased(&rates) })
	forever(func() { decoyReleased(&customer.ledger) })
	forever(func() { decoyPointer(&ticket) })
	forever(func() { decoyOtherShard(0) })
	forever(func() { decoyOtherShard(3) })
	forever(decoyBusy)
	go takeTurns()
	go func() {
		panic(http.ListenAndServe(os.Args[1], http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			now := kinds[atomic.LoadInt64(&turn)%int64(len(kinds))]
			began := time.Now()
			now.wait()
			if time.Since(began) >= long {
				atomic.AddInt64(&now.slow, 1)
			}
			io.WriteString(w, "ok\n")
		})))
	}()
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, syscall.SIGUSR1)
	for range asked {
		for _, each := range kinds {
			fmt.Println(each.name, atomic.SwapInt64(&each.slow, 0))
		}
	}
}
