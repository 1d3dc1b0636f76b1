<!-- Husky A200: a four-wheel skid steer.
     Real: wheel radius 0.17775, track 0.5708, wheelbase 0.512, axle height, the hull's size, the masses.
     Assumed: inertias, motor torque, and the poses of the lidar and the IMU.
     base_link rests 0.144 m above the floor. Drive it with slip_factor 1.805. -->
<mujoco model="husky_a200">
  <compiler angle="radian"/>

  <default>
    <default class="visual">
      <geom type="box" group="2" contype="0" conaffinity="0" mass="0" material="black"/>
      <default class="tube">
        <geom type="capsule" size="0.016"/>
      </default>
      <default class="tyre">
        <geom type="cylinder" size="0.17775 0.057" zaxis="0 1 0" material="rubber"/>
        <default class="hub">
          <geom size="0.095 0.058" material="steel"/>
        </default>
      </default>
      <default class="spoke">
        <geom size="0.08 0.059 0.018"/>
      </default>
    </default>
    <default class="collision">
      <geom group="3" mass="0"/>
      <!-- A flattened sphere touches the floor at one point and keeps the robot's true width. -->
      <default class="wheel">
        <geom type="ellipsoid" size="0.17775 0.057 0.17775"/>
        <joint axis="0 1 0" armature="0.1"/>
        <velocity kv="200" forcerange="-30 30"/>
      </default>
    </default>
    <default class="frame">
      <site group="4" size="0.005"/>
    </default>
  </default>

  <asset>
    <material name="yellow" rgba="0.98 0.76 0.06 1" specular="0.4"/>
    <material name="black" rgba="0.11 0.11 0.12 1" specular="0.3"/>
    <material name="rubber" rgba="0.16 0.16 0.17 1" specular="0.05"/>
    <material name="steel" rgba="0.62 0.64 0.67 1" specular="0.6"/>
    <material name="red" rgba="0.85 0.1 0.08 1"/>
  </asset>

  <worldbody>
    <body name="base_link">
      <freejoint name="base_free"/>
      <inertial pos="0 0 0.08" mass="33.455" diaginertia="0.65 1.75 2.05"/>

      <geom name="hull" class="collision" type="box" size="0.5035 0.2855 0.134" pos="0 0 0.124"/>
      <geom name="mast" class="collision" type="cylinder" size="0.045 0.066" pos="0 0 0.324"/>

      <!-- Chassis, cover, top plate, emergency stop and lidar -->
      <geom class="visual" size="0.33 0.21 0.075" pos="0 0 0.065"/>
      <geom class="visual" size="0.41 0.215 0.052" pos="0 0 0.182" material="yellow"/>
      <geom class="visual" size="0.34 0.2855 0.006" pos="0 0 0.228" material="yellow"/>
      <geom class="visual" size="0.32 0.2 0.005" pos="0 0 0.24"/>
      <geom class="visual" type="cylinder" size="0.02 0.012" pos="-0.42 -0.12 0.19" zaxis="1 0 0" material="red"/>
      <geom class="visual" size="0.035 0.035 0.048" pos="0 0 0.293" material="steel"/>
      <geom class="visual" type="cylinder" size="0.04 0.024" pos="0 0 0.365"/>
      <!-- Front and rear: the sloped belly, a bumper and a rail -->
      <replicate count="2" euler="0 0 3.14159265">
        <geom class="visual" size="0.08 0.209 0.04" pos="0.335 0 0.087" euler="0 -1.05 0"/>
        <geom class="tube" fromto="0.4875 -0.265 0.09 0.4875 0.265 0.09"/>
        <geom class="tube" fromto="0.36 0.16 0.09 0.4875 0.16 0.09"/>
        <geom class="tube" fromto="0.36 -0.16 0.09 0.4875 -0.16 0.09"/>
        <geom class="visual" size="0.32 0.01 0.007" pos="0 0.19 0.251" material="steel"/>
      </replicate>

      <site name="base_footprint" class="frame" pos="0 0 -0.144"/>
      <site name="lidar" class="frame" pos="0 0 0.365"/>
      <site name="imu_link" class="frame" pos="0.19 0 0.149"/>

      <body name="front_left_wheel" pos="0.256 0.2854 0.03282">
        <joint name="front_left_wheel_joint" class="wheel"/>
        <inertial pos="0 0 0" mass="2.637" diaginertia="0.025 0.044 0.025"/>
        <geom name="front_left_wheel" class="wheel"/>
        <geom class="tyre"/>
        <geom class="hub"/>
        <geom class="spoke"/>
      </body>
      <body name="front_right_wheel" pos="0.256 -0.2854 0.03282">
        <joint name="front_right_wheel_joint" class="wheel"/>
        <inertial pos="0 0 0" mass="2.637" diaginertia="0.025 0.044 0.025"/>
        <geom name="front_right_wheel" class="wheel"/>
        <geom class="tyre"/>
        <geom class="hub"/>
        <geom class="spoke"/>
      </body>
      <body name="rear_left_wheel" pos="-0.256 0.2854 0.03282">
        <joint name="rear_left_wheel_joint" class="wheel"/>
        <inertial pos="0 0 0" mass="2.637" diaginertia="0.025 0.044 0.025"/>
        <geom name="rear_left_wheel" class="wheel"/>
        <geom class="tyre"/>
        <geom class="hub"/>
        <geom class="spoke"/>
      </body>
      <body name="rear_right_wheel" pos="-0.256 -0.2854 0.03282">
        <joint name="rear_right_wheel_joint" class="wheel"/>
        <inertial pos="0 0 0" mass="2.637" diaginertia="0.025 0.044 0.025"/>
        <geom name="rear_right_wheel" class="wheel"/>
        <geom class="tyre"/>
        <geom class="hub"/>
        <geom class="spoke"/>
      </body>
    </body>
  </worldbody>

  <!-- The wheels stand out of the hull, so they must meet another robot's wheels, but not each other. -->
  <contact>
    <exclude body1="front_left_wheel" body2="front_right_wheel"/>
    <exclude body1="front_left_wheel" body2="rear_left_wheel"/>
    <exclude body1="front_left_wheel" body2="rear_right_wheel"/>
    <exclude body1="front_right_wheel" body2="rear_left_wheel"/>
    <exclude body1="front_right_wheel" body2="rear_right_wheel"/>
    <exclude body1="rear_left_wheel" body2="rear_right_wheel"/>
  </contact>

  <actuator>
    <velocity name="front_left_wheel_motor" class="wheel" joint="front_left_wheel_joint"/>
    <velocity name="front_right_wheel_motor" class="wheel" joint="front_right_wheel_joint"/>
    <velocity name="rear_left_wheel_motor" class="wheel" joint="rear_left_wheel_joint"/>
    <velocity name="rear_right_wheel_motor" class="wheel" joint="rear_right_wheel_joint"/>
  </actuator>

  <custom>
    <numeric name="front_left_wheel_motor:motor" data="1"/>
    <numeric name="front_right_wheel_motor:motor" data="1"/>
    <numeric name="rear_left_wheel_motor:motor" data="1"/>
    <numeric name="rear_right_wheel_motor:motor" data="1"/>
  </custom>
</mujoco>
