/* Keeps a file open, as an editor or a virus scanner may, until a line comes. */

#include <stdio.h>

int main(int count, char **arguments) {
  if (count != 2 || !fopen(arguments[1], "rb")) return 1;
  puts("holding");
  fflush(stdout);
  return getchar() == EOF;
}
