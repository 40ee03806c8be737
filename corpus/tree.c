// A search tree on the heap: pointer chasing, and stores common to both arms of a branch.
#include "corpus.h"
#include <stdlib.h>

struct node {
  struct node *left, *right;
  unsigned key, weight;
};

static void insert(struct node **link, unsigned key) {
  while (*link)
    link = key < (*link)->key ? &(*link)->left : &(*link)->right;
  *link = malloc(sizeof **link);
  if (!*link)
    abort();
  **link = (struct node){NULL, NULL, key, 0};
}

void visit(struct node *node, unsigned key) {
  while (node) {
    struct node *next;
    if (key < node->key) {
      next = node->left;
      node->weight = node->weight + 3;
    } else {
      next = node->right;
      node->weight = node->weight ^ key;
    }
    node = next;
  }
}

static uint32_t release(struct node *node, uint32_t sum) {
  if (!node)
    return sum;
  sum = release(node->right, mix(release(node->left, sum), node->weight));
  free(node);
  return sum;
}

int main(void) {
  uint32_t state = opaque(12);
  struct node *root = NULL;
  for (int i = 0; i < 2000; i++)
    insert(&root, draw(&state));
  for (int i = 0; i < 45000; i++)
    visit(root, draw(&state));
  return report(release(root, 0));
}
