// `leaf` is too long a loop to be worth inlining before the script ends.
function leaf(x) {
  for (let i = 0; i < 10000000; i++) x = (Math.imul(x, 31) + i) | 0;
  return x;
}

function outer() {
  let sum = 0;
  for (const start = process.cpuUsage(); process.cpuUsage(start).user < 400000; ) sum += leaf(sum);
  return sum;
}

outer();
console.log(String(process.pid));
