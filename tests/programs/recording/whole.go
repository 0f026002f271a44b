// Recursion, several goroutines, the clock and the collector: each changes stacks in its own way.
package main

import (
	"sync"
	"time"
)

var kept [][]byte

//go:noinline
func down(depth int) int {
	if depth > 0 {
		return down(depth-1) + 1
	}
	sum := 0
	for start := time.Now(); time.Since(start) < 600*time.Millisecond; {
		for i := 0; i < 100000; i++ {
			sum += i
		}
	}
	return sum
}

func main() {
	var group sync.WaitGroup
	for _, depth := range []int{3, 5000} {
		group.Add(1)
		go func(depth int) {
			down(depth)
			group.Done()
		}(depth)
	}
	for i := 0; i < 100000; i++ {
		kept = append(kept[:i%100], make([]byte, 1000))
	}
	group.Wait()
}
