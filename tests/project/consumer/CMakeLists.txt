# A user's project, which knows odelock only as an installed package.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES C)

find_package(odelock 0.1 REQUIRED COMPONENTS static)

add_executable(shared main.c)
target_link_libraries(shared PRIVATE odelock::odelock)

# The whole archive, so that a dependency missing from the package shows as a link error.
add_executable(static main.c)
target_link_libraries(static PRIVATE -Wl,--whole-archive odelock::odelock_static
                      -Wl,--no-whole-archive)
