import os
import time


def leaf(x):
    for i in range(100000):
        x = (x * 31 + i) & 0xFFFF
    return x


def outer():
    while time.process_time() < 0.4:
        leaf(1)


outer()
print(os.getpid())
