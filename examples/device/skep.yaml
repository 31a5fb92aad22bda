# Each instance waits until a cell has a GPU to spare. advertise.mjs gives a cell some.
app: render
services:
  worker:
    command: sleep 100000
    instances: 3
    placement:
      needs: { example.com/gpu: 1 }
