description: A TurtleBot 4 with three RealSense cameras, segmentation and a fisheye.
extends: turtlebot4_demo.yaml

components:
  - realsense_d435:
      body: base_link
      pos: [0.1, 0, 0.38]
      depth: true
      points: true
      segmentation: true
  - realsense_d415: {body: base_link, pos: [0, 0.1, 0.38], rpy: [0, 0, 1.571], topic_prefix: left}
  - realsense_d455: {body: base_link, pos: [0, -0.1, 0.38], rpy: [0, 0, -1.571], topic_prefix: right}
  - camera:
      body: base_link
      pos: [0.12, 0, 0.42]
      lens: fisheye
      fovy: 180
      width: 480
      height: 480
      topic_prefix: fisheye
    name: fisheye
