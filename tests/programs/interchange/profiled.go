// Writes the profiles of Go's own runtime.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)

var kept [][]byte
var sink int

//go:noinline
func count() {
	for i := 0; i < 1000000; i++ {
		sink += i
	}
}

//go:noinline
func hoard() {
	kept = append(kept, make([]byte, 1<<20))
}

func main() {
	cpu, _ := os.Create("cpu.pprof")
	pprof.StartCPUProfile(cpu)
	for round := 0; round < 300; round++ {
		count()
		if len(kept) < 40 {
			hoard()
		}
	}
	pprof.StopCPUProfile()
	runtime.GC()
	heap, _ := os.Create("heap.pprof")
	pprof.WriteHeapProfile(heap)
}
