// With no inlining, much of the time goes to making and leaving frames. Too many arguments take another way out.
function leaf(x) {
  return (x + 1) | 0;
}

function outer(x) {
  return (leaf(x) + leaf(x, 1, 2)) | 0;
}

function rounds() {
  for (let i = 0, sum = 0; i < 100000; i++) sum = outer(sum);
}

for (const start = process.cpuUsage(); process.cpuUsage(start).user < 1000000; ) rounds();
console.log(String(process.pid));
