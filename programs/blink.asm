.description A bounded snapshot: an endless blinker, checked after exactly 606 steps
.max_steps 606
(FOREVER)
NOT R0          // the light
INC R1          // how often it has changed
GOTO FOREVER
.assert R0 == -1
.assert R1 == 101
.assert PC == 0
