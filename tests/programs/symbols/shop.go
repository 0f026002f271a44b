// main.main > main.total > main.add (inlined).
package main

import "syscall"

var sink uint64

// A sample lands just after a division, and without the loop the compiler puts the caller's code there.
func add(sum, item uint64) uint64 {
	for turn := 0; turn < 50; turn++ { sum = ^(^(sum/(item|1))/(item|3)) } /* hot */
	return sum
}

//go:noinline
func total(count uint64) (sum uint64) { /* total is declared */
	for ; count != 0; count-- {
		sum = add(^sum, count) /* calls add */
	}
	return sum
}

func main() {
	var usage syscall.Rusage
	for usage.Utime.Nano() < 250e6 {
		sink += total(20000)
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
}
