# Assembly with no sizes and no unwind entries: an exported label, then a private one.
        .text
        .globl  main
main:
        call    private
        xor     %eax, %eax
        ret
private:
        mov     $0x1234, %ecx
        ret
        .section .note.GNU-stack, "", @progbits
