// main.main > main.total > main.add (inlined).
package main

import "syscall"

var sink uint64

func add(sum, item uint64) uint64 {
	return ^(^(^(sum/(item|1))/(item|3))/(item|5))/(item|7) + 1 /* hot */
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
		sink += total(500000)
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
}
