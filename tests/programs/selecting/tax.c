long tax_on(long price) {
    volatile long tax = 0;
    for (long i = 0; i < price; i++) tax += 2;
    return tax;
}
