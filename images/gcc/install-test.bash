# Compiles, links and runs a program in C and one in C++.
printf '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n' > hello.c
printf '#include <iostream>\nint main() { std::cout << "hello\\n"; }\n' > hello.cpp
gcc hello.c -o hello
./hello
g++ hello.cpp -o hello
./hello
