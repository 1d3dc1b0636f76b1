<!-- TurtleBot3 Waffle: three decks, an LDS lidar and a depth camera at the front.
     Real: wheel radius 0.033, track 0.288, the hull's size, the masses and the lidar's pose.
     Assumed: inertias, the centre of mass, motor torque, the poses of the IMU and the camera, and one
     caster in place of the two at the rear. -->
<mujoco model="turtlebot3_waffle">
  <compiler angle="radian"/>

  <default>
    <default class="visual">
      <geom type="box" group="2" contype="0" conaffinity="0" mass="0" material="black"/>
      <default class="deck">
        <geom material="deck"/>
      </default>
      <default class="post">
        <geom type="cylinder" size="0.004 0.044" material="aluminium"/>
      </default>
      <default class="tyre">
        <geom type="cylinder" size="0.033 0.009" zaxis="0 1 0"/>
        <default class="hub">
          <geom size="0.024 0.0095" material="grey"/>
        </default>
      </default>
    </default>
    <default class="collision">
      <geom group="3" mass="0"/>
      <!-- A flattened sphere touches the floor at one point and keeps the robot's true width.
           No conaffinity: a wheel meets everything except another wheel. -->
      <default class="wheel">
        <geom type="ellipsoid" size="0.033 0.009 0.033" conaffinity="0"/>
        <joint axis="0 1 0" armature="0.002"/>
        <velocity kv="1" forcerange="-1 1"/>
      </default>
      <default class="caster">
        <geom type="sphere" condim="1" priority="1"/>
      </default>
    </default>
    <default class="frame">
      <site group="4" size="0.005"/>
    </default>
  </default>

  <asset>
    <material name="deck" rgba="0.25 0.26 0.29 1" specular="0.2"/>
    <material name="black" rgba="0.09 0.09 0.1 1" specular="0.3"/>
    <material name="grey" rgba="0.42 0.43 0.46 1" specular="0.3"/>
    <material name="aluminium" rgba="0.75 0.77 0.8 1" specular="0.7"/>
    <material name="board" rgba="0.1 0.45 0.25 1"/>
    <material name="battery" rgba="0.15 0.35 0.75 1"/>
  </asset>

  <worldbody>
    <body name="base_footprint">
      <freejoint name="base_free"/>
      <inertial pos="-0.04 0 0.055" mass="1.8" diaginertia="0.011 0.011 0.019"/>

      <geom name="hull" class="collision" type="box" size="0.136 0.138 0.05" pos="-0.064 0 0.06"/>
      <geom name="lidar_head" class="collision" type="cylinder" size="0.035 0.016" pos="-0.064 0 0.126"/>
      <geom name="caster" class="caster" size="0.008" pos="-0.177 0 0.00807"/>

      <!-- Each deck is an octagon: two crossed plates, and two more that cut their corners. -->
      <frame pos="-0.064 0 0.015">
        <replicate count="3" offset="0 0 0.044">
          <geom class="deck" size="0.133 0.088 0.004"/>
          <geom class="deck" size="0.088 0.133 0.004"/>
          <geom class="deck" size="0.1563 0.0318 0.004" euler="0 0 0.7854"/>
          <geom class="deck" size="0.1563 0.0318 0.004" euler="0 0 -0.7854"/>
        </replicate>
        <replicate count="4" euler="0 0 1.5708">
          <geom class="post" pos="0.102 0.102 0.044"/>
        </replicate>
      </frame>

      <!-- Motors, battery, computer, lidar and camera -->
      <geom class="visual" size="0.023 0.134 0.017" pos="-0.01 0 0.036"/>
      <geom class="visual" size="0.02 0.05 0.014" pos="-0.14 0 0.033" material="battery"/>
      <geom class="visual" size="0.085 0.05 0.007" pos="-0.05 0 0.072" material="board"/>
      <geom class="visual" size="0.046 0.035 0.007" pos="-0.073 0 0.114" material="grey"/>
      <geom class="visual" type="cylinder" size="0.033 0.0105" pos="-0.064 0 0.1315"/>
      <geom class="visual" size="0.0125 0.045 0.0125" pos="0.058 0 0.0865" material="aluminium"/>
      <geom class="visual" size="0.001 0.041 0.009" pos="0.0705 0 0.0865"/>

      <site name="base_link" class="frame" pos="0 0 0.01"/>
      <site name="base_scan" class="frame" pos="-0.064 0 0.132"/>
      <site name="imu_link" class="frame" pos="0 0 0.078"/>
      <site name="camera_link" class="frame" pos="0.072 0 0.0865"/>
      <site name="lidar" group="5" size="0.005" pos="-0.064 0 0.132"/>
      <camera name="d435_color" pos="0.072 0 0.0865" xyaxes="0 -1 0 0 0 1" fovy="42.5" resolution="640 480"/>

      <body name="left_wheel" pos="0 0.144 0.033">
        <joint name="left_wheel_joint" class="wheel"/>
        <inertial pos="0 0 0" mass="0.0285" diaginertia="0.000011 0.00002 0.000011"/>
        <geom name="left_wheel" class="wheel"/>
        <geom class="tyre"/>
        <geom class="hub"/>
      </body>
      <body name="right_wheel" pos="0 -0.144 0.033">
        <joint name="right_wheel_joint" class="wheel"/>
        <inertial pos="0 0 0" mass="0.0285" diaginertia="0.000011 0.00002 0.000011"/>
        <geom name="right_wheel" class="wheel"/>
        <geom class="tyre"/>
        <geom class="hub"/>
      </body>
    </body>
  </worldbody>

  <actuator>
    <velocity name="left_wheel_motor" class="wheel" joint="left_wheel_joint"/>
    <velocity name="right_wheel_motor" class="wheel" joint="right_wheel_joint"/>
  </actuator>
</mujoco>
