/* A plain hack16 interpreter. Usage: interpreter WORDS_FILE STEPS. Prints the final state as JSON.
   Like the model it computes the ALU from its six gates, and stops at an illegal word or outside the image. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint16_t rom[32768], ram[32768];

int main(int argc, char **argv) {
  FILE *file = argc == 3 ? fopen(argv[1], "r") : NULL;
  if (!file) return 2;
  unsigned words = 0;
  char line[32];
  while (words < 32768 && fgets(line, sizeof line, file)) rom[words++] = strtoul(line, NULL, 2);

  unsigned long long limit = strtoull(argv[2], NULL, 10), steps = 0;
  uint16_t a = 0, d = 0, pc = 0;
  for (; steps < limit && pc < words; steps++) {
    uint16_t word = rom[pc];
    pc = (pc + 1) & 0x7FFF;
    if (!(word & 0x8000)) {
      a = word;
      continue;
    }
    if ((word & 0x6000) != 0x6000) return 1;
    uint16_t address = a & 0x7FFF, x = d, y = word & 0x1000 ? ram[address] : a;
    if (word & 0x800) x = 0;
    if (word & 0x400) x = ~x;
    if (word & 0x200) y = 0;
    if (word & 0x100) y = ~y;
    uint16_t out = word & 0x80 ? x + y : x & y;
    if (word & 0x40) out = ~out;
    if (word & 0x20) a = out;
    if (word & 0x10) d = out;
    if (word & 0x08) ram[address] = out;
    if (word & (out & 0x8000 ? 4 : out == 0 ? 2 : 1)) pc = address;
  }

  printf("{\"steps\":%llu,\"a\":%d,\"d\":%d,\"pc\":%d,\"ram\":[", steps, a, d, pc);
  for (int i = 0; i < 8; i++) printf("%d%s", ram[i], i < 7 ? "," : "]}\n");
  return 0;
}
