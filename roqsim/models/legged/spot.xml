<!-- Spot, without its arm: four legs of three joints.
     Real: the lengths, the masses, and the joints' ranges and torques.
     Assumed: the shapes, the body's inertia, the rubber's friction, and the lidar on its back.
     base_link stands 0.52 m above the floor. -->
<mujoco model="spot">
  <compiler angle="radian"/>

  <default>
    <joint damping="0.25" armature="0.04"/>
    <position kp="60" kv="1.5" inheritrange="1" forcerange="-45 45"/>
    <site group="4" size="0.005"/>
    <default class="hx">
      <joint axis="1 0 0" range="-0.785 0.785"/>
    </default>
    <default class="hy">
      <joint axis="0 1 0" range="-0.899 2.295"/>
    </default>
    <default class="kn">
      <joint axis="0 1 0" range="-2.793 -0.247" armature="0.073"/>
      <position forcerange="-115 115"/>
    </default>
    <default class="visual">
      <geom type="box" group="2" contype="0" conaffinity="0" mass="0" material="black"/>
      <default class="motor">
        <geom type="cylinder" size="0.052 0.04" zaxis="0 1 0"/>
      </default>
      <default class="shoulder">
        <geom type="ellipsoid" size="0.062 0.045 0.075" pos="0 0 -0.01" material="yellow"/>
      </default>
      <default class="thigh_cover">
        <geom type="capsule" size="0.034" fromto="0 0 -0.03 0.023 0 -0.3" material="yellow"/>
      </default>
      <default class="shin_cover">
        <geom type="capsule" size="0.018" fromto="0 0 0 0 0 -0.32"/>
      </default>
      <default class="foot_cover">
        <geom type="sphere" size="0.036" pos="0 0 -0.337"/>
      </default>
    </default>
    <default class="collision">
      <geom type="capsule" group="3" mass="0"/>
      <default class="thigh">
        <geom size="0.04" fromto="0 0 0 0.025 0 -0.31"/>
      </default>
      <default class="shin">
        <geom size="0.018" fromto="0 0 0 0 0 -0.26"/>
      </default>
      <default class="foot">
        <geom type="sphere" size="0.036" pos="0 0 -0.337"/>
      </default>
    </default>
  </default>

  <asset>
    <material name="yellow" rgba="0.96 0.74 0.1 1" specular="0.4"/>
    <material name="black" rgba="0.11 0.11 0.12 1" specular="0.3"/>
    <material name="steel" rgba="0.62 0.64 0.67 1" specular="0.6"/>
  </asset>

  <worldbody>
    <body name="base_link">
      <freejoint name="base_free"/>
      <inertial pos="0 0 -0.005" mass="16.7" diaginertia="0.1 0.55 0.57"/>
      <geom name="hull" class="collision" type="box" size="0.43 0.11 0.08"/>
      <geom name="mast" class="collision" type="cylinder" size="0.04 0.04" pos="0 0 0.12"/>

      <!-- Frame, covers, face and lidar -->
      <geom class="visual" size="0.405 0.075 0.06"/>
      <geom class="visual" size="0.22 0.11 0.06" pos="0 0 0.005" material="yellow"/>
      <geom class="visual" size="0.41 0.095 0.012" pos="0 0 0.068" material="yellow"/>
      <geom class="visual" size="0.025 0.1 0.065" pos="0.395 0 0" material="yellow"/>
      <geom class="visual" size="0.005 0.07 0.035" pos="0.425 0 -0.005"/>
      <geom class="visual" type="cylinder" size="0.035 0.02" pos="0 0 0.1" material="steel"/>
      <geom class="visual" type="cylinder" size="0.04 0.02" pos="0 0 0.14"/>
      <site name="lidar" pos="0 0 0.14"/>
      <site name="imu_link"/>

      <body name="front_left_hip" pos="0.298 0.055 0">
        <inertial pos="-0.016 0.009 0" mass="1.14" diaginertia="0.0012 0.0016 0.0017"/>
        <joint name="fl_hx" class="hx"/>
        <geom class="motor" pos="0 0.045 0"/>
        <body name="front_left_upper_leg" pos="0 0.111 0">
          <inertial pos="0 -0.011 -0.079" mass="2.26" diaginertia="0.027 0.026 0.003"/>
          <joint name="fl_hy" class="hy"/>
          <geom name="fl_thigh" class="thigh"/>
          <geom class="shoulder"/>
          <geom class="thigh_cover"/>
          <body name="front_left_lower_leg" pos="0.025 0 -0.32">
            <inertial pos="0.006 0 -0.175" mass="0.33" diaginertia="0.007 0.007 0.00015"/>
            <joint name="fl_kn" class="kn"/>
            <geom name="fl_shin" class="shin"/>
            <geom name="fl_foot" class="foot"/>
            <geom class="shin_cover"/>
            <geom class="foot_cover"/>
          </body>
        </body>
      </body>

      <body name="front_right_hip" pos="0.298 -0.055 0">
        <inertial pos="-0.016 -0.009 0" mass="1.14" diaginertia="0.0012 0.0016 0.0017"/>
        <joint name="fr_hx" class="hx"/>
        <geom class="motor" pos="0 -0.045 0"/>
        <body name="front_right_upper_leg" pos="0 -0.111 0">
          <inertial pos="0 0.011 -0.079" mass="2.26" diaginertia="0.027 0.026 0.003"/>
          <joint name="fr_hy" class="hy"/>
          <geom name="fr_thigh" class="thigh"/>
          <geom class="shoulder"/>
          <geom class="thigh_cover"/>
          <body name="front_right_lower_leg" pos="0.025 0 -0.32">
            <inertial pos="0.006 0 -0.175" mass="0.33" diaginertia="0.007 0.007 0.00015"/>
            <joint name="fr_kn" class="kn"/>
            <geom name="fr_shin" class="shin"/>
            <geom name="fr_foot" class="foot"/>
            <geom class="shin_cover"/>
            <geom class="foot_cover"/>
          </body>
        </body>
      </body>

      <body name="rear_left_hip" pos="-0.298 0.055 0">
        <inertial pos="0.016 0.009 0" mass="1.14" diaginertia="0.0012 0.0016 0.0017"/>
        <joint name="hl_hx" class="hx"/>
        <geom class="motor" pos="0 0.045 0"/>
        <body name="rear_left_upper_leg" pos="0 0.111 0">
          <inertial pos="0 -0.011 -0.079" mass="2.26" diaginertia="0.027 0.026 0.003"/>
          <joint name="hl_hy" class="hy"/>
          <geom name="hl_thigh" class="thigh"/>
          <geom class="shoulder"/>
          <geom class="thigh_cover"/>
          <body name="rear_left_lower_leg" pos="0.025 0 -0.32">
            <inertial pos="0.006 0 -0.175" mass="0.33" diaginertia="0.007 0.007 0.00015"/>
            <joint name="hl_kn" class="kn"/>
            <geom name="hl_shin" class="shin"/>
            <geom name="hl_foot" class="foot"/>
            <geom class="shin_cover"/>
            <geom class="foot_cover"/>
          </body>
        </body>
      </body>

      <body name="rear_right_hip" pos="-0.298 -0.055 0">
        <inertial pos="0.016 -0.009 0" mass="1.14" diaginertia="0.0012 0.0016 0.0017"/>
        <joint name="hr_hx" class="hx"/>
        <geom class="motor" pos="0 -0.045 0"/>
        <body name="rear_right_upper_leg" pos="0 -0.111 0">
          <inertial pos="0 0.011 -0.079" mass="2.26" diaginertia="0.027 0.026 0.003"/>
          <joint name="hr_hy" class="hy"/>
          <geom name="hr_thigh" class="thigh"/>
          <geom class="shoulder"/>
          <geom class="thigh_cover"/>
          <body name="rear_right_lower_leg" pos="0.025 0 -0.32">
            <inertial pos="0.006 0 -0.175" mass="0.33" diaginertia="0.007 0.007 0.00015"/>
            <joint name="hr_kn" class="kn"/>
            <geom name="hr_shin" class="shin"/>
            <geom name="hr_foot" class="foot"/>
            <geom class="shin_cover"/>
            <geom class="foot_cover"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <!-- The hull is one box, whereas the real body is narrower where the thighs pass. -->
  <contact>
    <exclude body1="base_link" body2="front_left_upper_leg"/>
    <exclude body1="base_link" body2="front_right_upper_leg"/>
    <exclude body1="base_link" body2="rear_left_upper_leg"/>
    <exclude body1="base_link" body2="rear_right_upper_leg"/>
  </contact>

  <actuator>
    <position name="fl_hx" joint="fl_hx" class="hx"/>
    <position name="fl_hy" joint="fl_hy" class="hy"/>
    <position name="fl_kn" joint="fl_kn" class="kn"/>
    <position name="fr_hx" joint="fr_hx" class="hx"/>
    <position name="fr_hy" joint="fr_hy" class="hy"/>
    <position name="fr_kn" joint="fr_kn" class="kn"/>
    <position name="hl_hx" joint="hl_hx" class="hx"/>
    <position name="hl_hy" joint="hl_hy" class="hy"/>
    <position name="hl_kn" joint="hl_kn" class="kn"/>
    <position name="hr_hx" joint="hr_hx" class="hx"/>
    <position name="hr_hy" joint="hr_hy" class="hy"/>
    <position name="hr_kn" joint="hr_kn" class="kn"/>
  </actuator>
</mujoco>
