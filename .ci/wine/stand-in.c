/* Stands in for sail.exe or z3.exe: has the script BRIDGE run the Linux program with the same arguments.
   Wine can start a Linux program but not wait for one, so the two talk through files. */

#include <stdio.h>
#include <windows.h>

static char request[64];

static FILE *part(const char *suffix, const char *mode) {
  char name[80];
  snprintf(name, sizeof name, "%s.%s", request, suffix);
  return fopen(name, mode);
}

/* The streams are in text mode, so the lines come out as a Windows program's do. */
static void relay(const char *suffix, FILE *to) {
  FILE *from = part(suffix, "rb");
  for (int next; (next = fgetc(from)) != EOF;) fputc(next, to);
  fclose(from);
}

int main(int count, char **arguments) {
  snprintf(request, sizeof request, "request-%lu", GetCurrentProcessId());
  FILE *list = part("arguments", "wb");
  for (int i = 1; i < count; i++) fprintf(list, "%s\n", arguments[i]);
  fclose(list);

  char command[1024];
  snprintf(command, sizeof command, "bash \"%s\" %s", BRIDGE, request);
  STARTUPINFOA start = {.cb = sizeof start};
  PROCESS_INFORMATION started;
  if (!CreateProcessA("Z:\\bin\\bash", command, NULL, NULL, FALSE, DETACHED_PROCESS, NULL, NULL, &start, &started)) return 9;

  FILE *ended;
  while (!(ended = part("status", "rb"))) Sleep(10);
  int status;
  if (fscanf(ended, "%d", &status) != 1) return 9;
  fclose(ended);
  relay("out", stdout);
  relay("err", stderr);
  return status;
}
