void clear_slots(long *slots, int count) {
  while (count--)
    slots[count] = 0;
}
