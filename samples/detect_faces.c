/* Draws a box around each face, with an SSD detector such as OpenVINO's face-detection-retail-0004:
 * one that takes NCHW pixels as blue, green and red, and gives rows of seven numbers.
 *
 *     detect_faces detector.xml people.jpg boxes.png
 */
#include "check.h"

#include <math.h>
#include <stb_image.h>
#include <stb_image_write.h>
#include <string.h>

#define LEAST_CONFIDENCE 0.5F

typedef struct detection {
    float picture; /* negative after the last */
    float label;
    float confidence;
    float corners[4]; /* left, top, right and bottom, from 0 to 1 */
} detection;

static void draw_box(unsigned char *pixels, int width, int height, const detection *face)
{
    static const unsigned char green[] = {0, 255, 0};
    int box[4];
    for (int side = 0; side < 4; side++) {
        float last = (float)(side % 2 == 0 ? width : height) - 1;
        box[side] = (int)(fminf(fmaxf(face->corners[side], 0), 1) * last);
    }
    printf("face at %d, %d to %d, %d\n", box[0], box[1], box[2], box[3]);
    for (int y = box[1]; y <= box[3]; y++) {
        for (int x = box[0]; x <= box[2]; x++) {
            if (x == box[0] || y == box[1] || x == box[2] || y == box[3]) {
                memcpy(pixels + ((size_t)y * width + x) * sizeof green, green, sizeof green);
            }
        }
    }
}

int main(int count, char **words)
{
    require(count == 4, "usage: detect_faces MODEL PICTURE OUTPUT.png");
    int width;
    int height;
    unsigned char *pixels = stbi_load(words[2], &width, &height, NULL, 3);
    require(pixels != NULL, "cannot read the picture");

    tenon_core *core;
    tenon_network *network;
    check(tenon_core_create(NULL, &core));
    check(tenon_core_read_network(core, words[1], NULL, &network));
    require(tenon_network_input_count(network) == 1, "the model must take one picture");
    const tenon_preprocessing steps = {.size = sizeof steps,
                                       .type = TENON_U8,
                                       .layout = "NHWC",
                                       .model_layout = "NCHW",
                                       .resize = TENON_RESIZE_LINEAR,
                                       .reverse_channels = true};
    check(tenon_network_preprocess(network, tenon_network_input(network, 0)->name, &steps));

    tenon_executable_network *executable;
    tenon_infer_request *request;
    tenon_tensor *tensor; /* borrowed from the request */
    check(tenon_core_load_network(core, network, NULL, NULL, &executable));
    check(tenon_executable_network_create_request(executable, &request));
    check(tenon_infer_request_get_input(request, 0, &tensor));
    check(tenon_tensor_set_shape(tensor, &(tenon_shape){4, {1, height, width, 3}}));
    memcpy(tenon_tensor_data(tensor), pixels, tenon_tensor_bytes(tensor));
    check(tenon_infer_request_infer(request));
    check(tenon_infer_request_get_output(request, 0, &tensor));

    const detection *rows = tenon_tensor_data(tensor);
    size_t row_count = tenon_tensor_bytes(tensor) / sizeof *rows;
    for (size_t row = 0; row < row_count && rows[row].picture >= 0; row++) {
        if (rows[row].confidence >= LEAST_CONFIDENCE) {
            draw_box(pixels, width, height, &rows[row]);
        }
    }
    require(stbi_write_png(words[3], width, height, 3, pixels, 0), "cannot write the picture");

    stbi_image_free(pixels);
    tenon_infer_request_release(request);
    tenon_executable_network_release(executable);
    tenon_network_release(network);
    tenon_core_release(core);
    return 0;
}
