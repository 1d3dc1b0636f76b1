<!-- A car of about 1:8 scale that steers its front wheels and drives its rear wheels. It is no real product.
     Wheel radius 0.06, wheelbase 0.32, track 0.26, and 0.22 between the steering axes.
     base_link is the middle of the rear axle, 0.06 m above the floor. The drive adds the steering servos. -->
<mujoco model="ackermann_car">
  <compiler angle="radian"/>

  <default>
    <default class="visual">
      <geom type="box" group="2" contype="0" conaffinity="0" mass="0" material="black"/>
      <default class="tube">
        <geom type="capsule" size="0.007" material="steel"/>
      </default>
      <default class="tyre">
        <geom type="cylinder" size="0.06 0.02" zaxis="0 1 0" material="rubber"/>
        <default class="hub">
          <geom size="0.036 0.0205" material="steel"/>
        </default>
      </default>
      <default class="spoke">
        <geom size="0.031 0.021 0.006"/>
      </default>
    </default>
    <default class="collision">
      <geom group="3" mass="0"/>
      <!-- A flattened sphere touches the floor at one point and keeps the robot's true width. -->
      <default class="wheel">
        <geom type="ellipsoid" size="0.06 0.02 0.06"/>
        <joint axis="0 1 0" armature="0.0002"/>
        <velocity kv="4" forcerange="-0.8 0.8"/>
      </default>
    </default>
    <default class="steering">
      <joint axis="0 0 1" range="-0.8 0.8" actuatorfrcrange="-0.8 0.8"/>
    </default>
    <default class="frame">
      <site group="4" size="0.005"/>
    </default>
  </default>

  <asset>
    <material name="blue" rgba="0.1 0.38 0.8 1" specular="0.5"/>
    <material name="black" rgba="0.11 0.11 0.12 1" specular="0.3"/>
    <material name="rubber" rgba="0.16 0.16 0.17 1" specular="0.05"/>
    <material name="steel" rgba="0.62 0.64 0.67 1" specular="0.6"/>
    <material name="lamp" rgba="1 0.96 0.8 1" emission="0.6"/>
    <material name="red" rgba="0.85 0.1 0.08 1" emission="0.3"/>
  </asset>

  <worldbody>
    <body name="base_link">
      <freejoint name="base_free"/>
      <inertial pos="0.14 0 0.01" mass="4" diaginertia="0.012 0.06 0.066"/>

      <geom name="hull" class="collision" type="box" size="0.24 0.06 0.04" pos="0.16 0 0.01"/>
      <geom name="bumper" class="collision" type="box" size="0.01 0.11 0.012" pos="0.405 0 -0.005"/>
      <geom name="mast" class="collision" type="cylinder" size="0.03 0.04" pos="0.16 0 0.09"/>

      <!-- Floor pan, body, bonnet, deck, bumper, axles, lamps and lidar -->
      <geom class="visual" size="0.24 0.058 0.008" pos="0.16 0 -0.022"/>
      <geom class="visual" size="0.175 0.06 0.032" pos="0.095 0 0.018" material="blue"/>
      <geom class="visual" size="0.066 0.0595 0.02" pos="0.328 0 0.016" euler="0 0.22 0" material="blue"/>
      <geom class="visual" size="0.085 0.1 0.012" pos="0.16 0 -0.004" material="blue"/>
      <geom class="visual" size="0.11 0.05 0.004" pos="0.11 0 0.054"/>
      <geom class="visual" size="0.01 0.11 0.012" pos="0.405 0 -0.005"/>
      <geom class="tube" fromto="0 -0.11 0 0 0.11 0"/>
      <geom class="tube" fromto="0.32 -0.11 0 0.32 0.11 0"/>
      <geom class="visual" size="0.002 0.014 0.005" pos="0.395 0.04 0.014" material="lamp"/>
      <geom class="visual" size="0.002 0.014 0.005" pos="0.395 -0.04 0.014" material="lamp"/>
      <geom class="visual" size="0.002 0.05 0.005" pos="-0.081 0 0.035" material="red"/>
      <geom class="visual" size="0.025 0.025 0.021" pos="0.16 0 0.079" material="steel"/>
      <geom class="visual" type="cylinder" size="0.03 0.015" pos="0.16 0 0.115"/>

      <site name="base_footprint" class="frame" pos="0 0 -0.06"/>
      <site name="lidar" class="frame" pos="0.16 0 0.115"/>
      <site name="imu_link" class="frame" pos="0.05 0 0.03"/>

      <body name="left_knuckle" pos="0.32 0.11 0">
        <joint name="left_steering_joint" class="steering"/>
        <inertial pos="0 0 0" mass="0.05" diaginertia="0.00002 0.00002 0.00002"/>
        <body name="front_left_wheel" pos="0 0.02 0">
          <joint name="front_left_wheel_joint" class="wheel"/>
          <inertial pos="0 0 0" mass="0.15" diaginertia="0.00016 0.00027 0.00016"/>
          <geom name="front_left_wheel" class="wheel"/>
          <geom class="tyre"/>
          <geom class="hub"/>
          <geom class="spoke"/>
        </body>
      </body>
      <body name="right_knuckle" pos="0.32 -0.11 0">
        <joint name="right_steering_joint" class="steering"/>
        <inertial pos="0 0 0" mass="0.05" diaginertia="0.00002 0.00002 0.00002"/>
        <body name="front_right_wheel" pos="0 -0.02 0">
          <joint name="front_right_wheel_joint" class="wheel"/>
          <inertial pos="0 0 0" mass="0.15" diaginertia="0.00016 0.00027 0.00016"/>
          <geom name="front_right_wheel" class="wheel"/>
          <geom class="tyre"/>
          <geom class="hub"/>
          <geom class="spoke"/>
        </body>
      </body>
      <body name="rear_left_wheel" pos="0 0.13 0">
        <joint name="rear_left_wheel_joint" class="wheel"/>
        <inertial pos="0 0 0" mass="0.15" diaginertia="0.00016 0.00027 0.00016"/>
        <geom name="rear_left_wheel" class="wheel"/>
        <geom class="tyre"/>
        <geom class="hub"/>
        <geom class="spoke"/>
      </body>
      <body name="rear_right_wheel" pos="0 -0.13 0">
        <joint name="rear_right_wheel_joint" class="wheel"/>
        <inertial pos="0 0 0" mass="0.15" diaginertia="0.00016 0.00027 0.00016"/>
        <geom name="rear_right_wheel" class="wheel"/>
        <geom class="tyre"/>
        <geom class="hub"/>
        <geom class="spoke"/>
      </body>
    </body>
  </worldbody>

  <contact>
    <exclude body1="base_link" body2="front_left_wheel"/>
    <exclude body1="base_link" body2="front_right_wheel"/>
  </contact>

  <actuator>
    <velocity name="rear_left_wheel_motor" class="wheel" joint="rear_left_wheel_joint"/>
    <velocity name="rear_right_wheel_motor" class="wheel" joint="rear_right_wheel_joint"/>
  </actuator>

  <custom>
    <numeric name="rear_left_wheel_motor:motor" data="1"/>
    <numeric name="rear_right_wheel_motor:motor" data="1"/>
  </custom>
</mujoco>
